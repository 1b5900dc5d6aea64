// Stands in for the packages that hydra-synth imports for its own frame loop and microphone.
export default {};
