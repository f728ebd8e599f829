"""Places runners on hosts, and replays a trace of jobs against a cluster."""
