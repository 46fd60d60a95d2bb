"""The voice check: who is speaking?"""
