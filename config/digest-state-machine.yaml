# The states of a digest, and the states that each may move to. Every change of state is checked against this file.
#
# It is compiled into the functions, because a stack that lacked one of these moves would strand its digests.
# The diagram in docs/architecture.md is made from it, and a test fails if they differ.

# A view of an open buffer. No digest is stored in this state.
buffering: [closed]

# Its contents are fixed, and its token is on the queue.
closed: [deferred, rendered, sent, skipped_empty, suppressed, failed]

# Held by quiet hours, or by a fault of the whole SES account. It uses no attempt.
deferred: [rendered, sent, skipped_empty, suppressed, failed]

# Its output is stored, and its hash recorded. The same write claims an attempt, so only the history shows this state.
rendered: [send_pending]

# An attempt is under way, was refused for now, or has an unknown outcome.
send_pending: [rendered, sent, deferred, skipped_empty, suppressed, failed]

# The ends. Proof that SES accepted a mail outranks everything else, so these too may become `sent`.
sent: []
skipped_empty: [sent]
suppressed: [sent]
failed: [sent]
