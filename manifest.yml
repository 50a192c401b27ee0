display_information:
  name: Codeplot
  description: Reads your repository, interviews your team, and records the decision.
  background_color: "#1f2a44"
features:
  app_home:
    home_tab_enabled: true
    messages_tab_enabled: true
    messages_tab_read_only_enabled: false
  bot_user:
    display_name: Codeplot
    always_online: true
  shortcuts:
    - name: Start Codeplot here
      type: message
      callback_id: start_here
      description: Start a session that reads this thread
  slash_commands:
    - command: /codeplot
      description: Design a change, write a PRD or run a task
      usage_hint: dev | pm | run [repository] [goal], or help
      should_escape: true
oauth_config:
  scopes:
    bot:
      - app_mentions:read
      - channels:history
      - channels:read
      - chat:write
      - chat:write.customize
      - commands
      - files:read
      - files:write
      - groups:history
      - groups:read
      - im:history
      - im:read
      - im:write
      - mpim:history
      - mpim:read
      - users:read
settings:
  event_subscriptions:
    bot_events:
      - app_home_opened
      - app_mention
      - channel_id_changed
      - channel_unarchive
      - group_unarchive
      - member_joined_channel
      - message.channels
      - message.groups
      - message.im
      - message.mpim
  interactivity:
    is_enabled: true
  org_deploy_enabled: false
  socket_mode_enabled: true
  token_rotation_enabled: false
