"""What `npu`-level IR costs: multiply-adds, live memory, and estimated cycles."""
