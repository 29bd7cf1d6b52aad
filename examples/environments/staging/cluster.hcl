cluster {
  name    = "staging"
  include = ["../base"]

  prune { mode = "on" }
}

vars {
  domain   = "staging.shop.example"
  previews = true
}

# An environment adds to the instances of its base.
apps "shop" "main" {
  banner = "Staging: orders are not real"
}
