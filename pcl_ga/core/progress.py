"""The progress bar."""

from threading import RLock

from tqdm import tqdm


class Bar(tqdm):
    """With a lock for threads. tqdm's own would start a process that watches a semaphore."""


Bar.set_lock(RLock())
