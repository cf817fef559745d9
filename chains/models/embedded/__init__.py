"""A model that runs on this machine, with no server to set up."""
