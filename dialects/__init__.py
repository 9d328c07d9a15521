"""The dialects, and the machinery that defines their ops."""
