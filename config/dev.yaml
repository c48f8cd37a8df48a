# What `sheaf dev` and `sheaf demo` use when they are given no config. example.yaml explains every setting.
sources:
  backend: {}
  web:
    origins: ["http://localhost", "http://localhost:*", "http://127.0.0.1:*"]

email:
  from: Sheaf <digest@example.com>

profiles:
  activity:
    events: ["comment.*", "issue.*", "commit.*"]
    channels: {email: daily, in_app: 10m}
    dedup_key: [properties.thread]
    group_by: properties.project
    seen_on: [thread.viewed]
