"""The user's files of rules, and each rule's description."""
