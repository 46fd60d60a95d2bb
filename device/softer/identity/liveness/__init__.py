"""The liveness check: did a mouth say it, or a loudspeaker?"""
