"""The headline benchmark: array programs timed in Weft and in its peers."""
