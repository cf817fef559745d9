"""AskServe as a model, for clients that speak OpenAI's chat protocol."""
