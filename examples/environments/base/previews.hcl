# A copy of the shop for each branch under review, where vars.previews is on.
apps "shop" {
  when     = vars.previews
  for_each = ["new-checkout", "dark-mode"]

  namespace = "previews"
  version   = vars.shop.version
  banner    = "Preview of ${each.key}"
}
