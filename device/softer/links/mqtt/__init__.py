"""The MQTT link. `link` runs it: commands come in through `inbox`, events leave by `outbox`."""
