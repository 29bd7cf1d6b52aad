description = "A worker that reads a queue"

options "replicas" {
  type        = number
  default     = 1
  description = "How many workers share the messages."

  validation {
    condition = options.replicas <= 10
    message   = "run at most 10 workers"
  }
}

# A module never names a provider, so it runs in any cluster that binds a queue.
needs "queue" {}

needs "runtime" {
  image    = "natsio/nats-box:0.18.0"
  command  = ["nats", "subscribe", "--queue", app.name, needs.queue.subject]
  replicas = options.replicas
  env      = { NATS_URL = needs.queue.url }
}
