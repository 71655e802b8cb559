from django.dispatch import Signal

# Sent with `project`, `user` and `actor`, inside the transaction that removes the member.
member_removed = Signal()
