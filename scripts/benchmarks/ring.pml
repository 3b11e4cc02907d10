/* samefate's `ring`, with the same states: one process, and one indivisible step for each action. Set N with -D.
   Only the holder of the token can pass, enter or release, so those three need no index. */
byte phase[N];
byte token;

active proctype ring() {
    do
#include "wants.pml"
    :: d_step { phase[token] == 0 -> token = (token + 1) % N }
    :: d_step { phase[token] == 1 -> phase[token] = 2 }
    :: d_step { phase[token] == 2 -> phase[token] = 0; token = (token + 1) % N }
    od
}
