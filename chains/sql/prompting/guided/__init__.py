"""For a model of one or two billion parameters, which follows examples better than rules."""
