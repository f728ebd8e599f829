"""Code that runs on nodes. It is shipped as source in ConfigMaps, so it never imports fleetgen."""
