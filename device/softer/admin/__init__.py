"""The owner's operations. The control socket, SSH and a state folder all call these."""
