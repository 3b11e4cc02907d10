//! Why a question was left unanswered.
