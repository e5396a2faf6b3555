"""A stand-in for AWS on loopback in which EMR steps really run.

- `cloud`: moto's server, behind a gate that checks permissions and limits and can inject faults.
- `rules`: the quotas, prices and refusals of AWS that moto lacks.
- `moto_gaps`: what moto leaves out of EMR and CloudFormation.
- `service`: moves clusters and steps through their states, and writes their logs to S3.
- `node`: executes one step with what was uploaded.
- `savings`: what makes the tests quicker.
"""
