- id: tfmesh
  name: tfmesh
  description: Fails if a Terraform, provider or module pin has an allowed update.
  entry: tfmesh plan --check
  language: system
  files: \.(tf|tofu|hcl)$
  pass_filenames: false
