"""One file for each thing that is deployed. Each chooses templates and gives them their variables."""
