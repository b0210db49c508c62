! The arguments that riffle_gather and riffle_scatter have for every type of input.
type(riffle_group), intent(in) :: group
type(*), target :: out(..)
integer, intent(in) :: root
integer, intent(in), optional :: dim
type(riffle_task), intent(inout), optional, target :: task
integer, intent(out), optional :: stat
character(len=*), intent(inout), optional :: errmsg
