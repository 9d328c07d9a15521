"""The two engines that run the `loop` dialect."""
