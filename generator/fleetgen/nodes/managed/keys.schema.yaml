provisioner none:
  description: nodes are managed elsewhere, and runners select them by instance type.
  x-offers: []
