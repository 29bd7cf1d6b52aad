apiVersion: v2
name: podc
description: The podc controller, which keeps the cluster in step with a tree in git
type: application
version: 0.1.0
