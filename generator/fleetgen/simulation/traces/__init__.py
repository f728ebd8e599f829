"""Reading the jobs that a simulation replays."""
