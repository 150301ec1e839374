"""What the input of long conversations costs, when each request is billed by its vendor's cache rules.

Each contender holds the same conversations with a stand-in, which bills the requests that it gets. A token is four
characters, every turn comes before the cache has expired, and no request is sent to a machine that lacks the cache.
"""
