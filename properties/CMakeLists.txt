# Properties over whole programs, and the matrix of array kinds.
