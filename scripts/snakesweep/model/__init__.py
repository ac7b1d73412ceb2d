"""What a sweep talks about: configs, runs, objectives and spaces.

Outside `space` it needs only the standard library, as every runner imports it.
"""
