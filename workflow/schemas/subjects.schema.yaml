$schema: "https://json-schema.org/draft/2020-12/schema"
description: One row of the subject table, once its cells are read. Other columns are allowed, and unused unless the config names them.
type: object
required: [participant_id, t1]
properties:
  participant_id: {type: string, x-also: [subject_id, subject, participant, id]}
  session: {type: string, x-also: [session_id]}
  t1: {type: string, x-also: [t1w]}
  flair: {type: string}
  brain_mask: {type: string}
  exclude: {type: boolean}
  sex: {type: number, x-also: [gender]}
  scanner: {type: string}
  age: {type: number, minimum: 0, maximum: 125, x-unit: "y|yrs?|years?|\\+"}
  field_strength: {type: number, minimum: 0.05, maximum: 12, x-unit: "t|tesla"}
  abeta42: {type: number, minimum: 0, x-unit: &concentration "pg/ml|ng/l", x-also: [ab42, aβ42]}
  ttau: {type: number, minimum: 0, x-unit: *concentration, x-also: [total_tau]}
  ptau: {type: number, minimum: 0, x-unit: *concentration, x-also: [ptau181]}
