"""AskServe's behaviour as plain Runnables: no HTTP, no environment, no connection on import."""
