"""Files of rules run in a child process, which holds their objects and a replica of the graph."""
