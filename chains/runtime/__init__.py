"""What every chain runs on: its base class, fair queues, threads, child processes and spans."""
