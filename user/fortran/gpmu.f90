! SPDX-License-Identifier: LGPL-2.1-or-later
! Named regions for Fortran 2008; see gpmu_region_begin(3). Compile this file with your program:
!
!     gfortran $(pkg-config --variable=fortran libgpmu) solver.f90 $(pkg-config --libs libgpmu)
!
! Trailing blanks are no part of a name. stat becomes 0, or a negative errno that
! gpmu_error_message() explains. Without stat, the report tells of a region that failed.
module gpmu
  use, intrinsic :: iso_c_binding, only: c_char, c_f_pointer, c_int, c_null_char, c_ptr, c_size_t
  implicit none
  private
  public :: gpmu_region_begin, gpmu_region_end, gpmu_region_configure, gpmu_region_flush
  public :: gpmu_error_message

  interface
    integer(c_int) function c_begin(name) bind(c, name="gpmu_region_begin")
      import :: c_char, c_int
      character(kind=c_char), intent(in) :: name(*)
    end function

    integer(c_int) function c_end(name) bind(c, name="gpmu_region_end")
      import :: c_char, c_int
      character(kind=c_char), intent(in) :: name(*)
    end function

    integer(c_int) function c_configure(events, metrics, path, save) &
        bind(c, name="gpmu_region_configure")
      import :: c_char, c_int
      character(kind=c_char), intent(in) :: events(*), metrics(*), path(*), save(*)
    end function

    integer(c_int) function c_flush() bind(c, name="gpmu_region_flush")
      import :: c_int
    end function

    type(c_ptr) function c_message() bind(c, name="gpmu_error_message")
      import :: c_ptr
    end function

    integer(c_size_t) function c_strlen(text) bind(c, name="strlen")
      import :: c_ptr, c_size_t
      type(c_ptr), value :: text
    end function
  end interface

! The procedures are recursive so that threads can call them, whatever the compiler's options.
contains

  recursive subroutine gpmu_region_begin(name, stat)
    character(len=*), intent(in) :: name
    integer, intent(out), optional :: stat

    call give(c_begin(trim(name) // c_null_char), stat)
  end subroutine

  recursive subroutine gpmu_region_end(name, stat)
    character(len=*), intent(in) :: name
    integer, intent(out), optional :: stat

    call give(c_end(trim(name) // c_null_char), stat)
  end subroutine

  ! Optional, before the first region. The environment takes precedence.
  subroutine gpmu_region_configure(events, metrics, report, save, stat)
    character(len=*), intent(in), optional :: events, metrics, report, save
    integer, intent(out), optional :: stat

    call give(c_configure(to_c(events), to_c(metrics), to_c(report), to_c(save)), stat)
  end subroutine

  ! Reports and saves now, as before MPI_Abort.
  recursive subroutine gpmu_region_flush(stat)
    integer, intent(out), optional :: stat

    call give(c_flush(), stat)
  end subroutine

  ! Why the calling thread's last call failed.
  recursive function gpmu_error_message() result(message)
    character(len=:), allocatable :: message
    character(kind=c_char), pointer :: letters(:)
    integer :: i

    call c_f_pointer(c_message(), letters, [c_strlen(c_message())])
    allocate (character(len=size(letters)) :: message)
    do i = 1, size(letters)
      message(i:i) = letters(i)
    end do
  end function

  recursive subroutine give(code, stat)
    integer(c_int), intent(in) :: code
    integer, intent(out), optional :: stat

    if (present(stat)) stat = code
  end subroutine

  ! The library takes an empty text for none.
  function to_c(text)
    character(len=*), intent(in), optional :: text
    character(kind=c_char, len=:), allocatable :: to_c

    to_c = c_null_char
    if (present(text)) to_c = trim(text) // c_null_char
  end function
end module
