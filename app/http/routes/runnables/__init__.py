"""A Runnable's endpoints, through LangServe."""
