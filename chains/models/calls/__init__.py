"""What every call goes through, whatever the model: queue, retries and the reply."""
