"""Reports and pictures. Most import Matplotlib, so import one only when it is wanted."""
