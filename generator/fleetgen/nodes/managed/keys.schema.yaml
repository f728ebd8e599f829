provisioner none:
  description: nodes are managed elsewhere, and runners select them by instance type.
  x-offers: []
  x-adds:
    nodepools:
      platform:
        enum: [eks, gke, aks]
        x-since: 2
        description: >-
          Under `provisioner: none`, whose reservations, labels and taints the nodes have. By default that of the
          catalogue that has the machine.
