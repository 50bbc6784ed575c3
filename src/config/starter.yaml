# gate's policy. Everything here is optional; `gate validate` checks it and shows what is in effect.

tools:
  # The usual database clients and curl are protected already; `gate list` names them.
  # report-cli: { sql_arg: --query }   # protect one more program
  # curl: false                        # leave one alone
  # "*": true                          # protect every command

pii:
  # column_denylist: [user_id]         # mask these columns too
  # column_allowlist: [store_address]  # do not judge these by their name
  # patterns:
  #   staff_id: { regex: '\bE\d{6}\b', confidence: 0.9 }
