"""The field check: did the sound come from the face?"""
