"""Works out the jobs that GitHub workflows can start, and checks that a runner can take each of them."""
