# HCL files merge with the CUE ones. This block makes two instances of the
# local module worker: apps.worker.billing and apps.worker.mailer.
apps "worker" {
  for_each = { billing = 2, mailer = 1 }

  namespace = "workers"
  replicas  = each.value

  needs "queue" { topic = "orders" }
}
