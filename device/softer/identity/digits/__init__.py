"""The digit check: was the challenge said just now?"""
