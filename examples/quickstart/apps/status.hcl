apps "workload" "status" {
  image = "nginx:1.28-alpine"
  ports = { http = 80 }

  needs "http" {}
  needs "service" "shop" { provider = apps.workload.shop }

  files = {
    "/usr/share/nginx/html/index.html" = <<-EOT
      <h1>${cluster.name}</h1>
      <p>This page is ${needs.http.publicUrl}.</p>
      <p>Inside the cluster, the shop is ${needs.service.shop.url}.</p>
    EOT
  }
}
