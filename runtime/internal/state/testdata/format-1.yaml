# An inventory in format 1, split early so that it has a shard.
apiVersion: v1
kind: Secret
type: podc.dev/state
metadata:
  namespace: podc-system
  name: podc-fixture
  labels: {podc.dev/state: fixture}
  annotations: {podc.dev/format: "1", podc.dev/generation: "1"}
data:
  index: eyJnZW5lcmF0aW9uIjoxLCJzaGEyNTYiOiI1ZDYzODY4YTUyYzM4ZWZhYjQwM2IwY2YyOWMyYjAxMjAyMzc2NjYwOWMxZjVlNmVkNzFmNDVlYTYyNTFlZWY5Iiwic2hhcmRzIjpbInBvZGMtZml4dHVyZS4xLXJncG54Ymxpc2MtMSJdLCJ3cml0ZXIiOiJyZ3BueGJsaXNjIn0=
  part: H4sIAAAAAAAE/4ySMW8bMQyF9/6K4s3y+ey2GbR17dAlnWp4oCWeT61OEiSdgsC4/17w4jZukSJZDJpHPvJ91AWZmysuBmjkHRQoJe/Yfq7Q2Pf7u02/2/T7b/0H3X/U/afvUDjFOVjoCyil0k1dGWPqArMtXYt+nrizVAkabkq+a3FNpWawKJRKlYfZQx8uCMwWWkaW7r8yCiaGmsnIRi2KGBRSjs1Zzi9MkSExMzSMJze9L2NMW/nZWFlLIdAkXyV1/VcSmZs=
---
apiVersion: v1
kind: Secret
type: podc.dev/state
metadata:
  namespace: podc-system
  name: podc-fixture.1-rgpnxblisc-1
  labels: {podc.dev/state: fixture}
  annotations: {podc.dev/format: "1", podc.dev/generation: "1"}
data:
  part: VDz9YFO/Ppc9dS5HhRy9j3MV97fk9utUOouIoUD5EQojk6/j470Lq/iLNBeFzCZmW1YimQdofImn7kTVjOva28mdM1Vx3Thfb9Wut/obHxRmJ0hnZzdSMbhw5pyyC0JvkJR3Tbb0Eps4Jc+VoWueWWGM8efv+IGk7q5XoKEK6AOEyIpq3QtHIU2eXzEob0xc/dOtXnez/Om9Z5O5rmO3iUp5iNm+ReGWh9zoydS+F+qVXFjf35kDC2BRfI71AY38zGJzcN6zhUbdYTku734FAAD//xXHwBc3AwAA
