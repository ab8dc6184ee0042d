name: Something is wrong
description: A wrong undo, a change in Safe mode, an error, or anything that got in your way
body:
  - type: textarea
    id: what
    attributes:
      label: What happened?
      description: What did you or your agent do, what did you expect, and what did you get?
    validations:
      required: true
  - type: textarea
    id: studio
    attributes:
      label: The report of `placeguard doctor --studio`
      description: >-
        Open your place in Studio, run that command, and paste all that it prints. It tests how your Studio behaves,
        and takes its own small edit back. If it does not get that far, paste the report of `placeguard doctor`.
      render: text
    validations:
      required: true
  - type: input
    id: client
    attributes:
      label: Which AI app do you use?
      placeholder: Claude Code, Cursor, Codex…
  - type: textarea
    id: record
    attributes:
      label: The record, if one went wrong
      description: >-
        `placeguard audit` lists the records, and `placeguard audit show ID` prints one. It can hold your scripts, so
        leave out what you do not want to share.
      render: text
