"""The methods that minimise a function of a vector. They ask and are told, and do no I/O."""
