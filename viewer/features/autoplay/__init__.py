"""Playing the steps one after another, and presenting them."""
