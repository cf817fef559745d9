"""`askserve doctor` and its checks."""
